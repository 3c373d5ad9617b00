// What a person has decided, laid over the model's segments. It is kept as spans of time, so it
// still fits when a newer model draws other boundaries.

const STORAGE_KEY = `soundscene:${data.digest}`;
const SHORTEST_SECONDS = 0.5; // Less cannot be trained on.

class Corrections {
  #edits = { cuts: [], marks: [] };
  #earlier = [];

  constructor() {
    this.load();
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  load() {
    try {
      this.#edits = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? { cuts: [], marks: [] };
    } catch {
      $("no-storage").hidden = false;
    }
    this.#earlier = [];
    this.#layOut();
  }

  mark({ start, end }, label) {
    this.#change([], [...this.#marksBesides(start), { start, end, label }]);
  }

  clear({ start }) {
    this.#change([], this.#marksBesides(start));
  }

  split(row, at) {
    const halves = [[row.start, at], [at, row.end]];
    const marks = row.reviewed ? halves.map(([start, end]) => ({ start, end, label: row.label })) : [];
    this.#change([at], [...this.#marksBesides(row.start), ...marks]);
  }

  undo() {
    this.#store(this.#earlier.pop());
  }

  csv() {
    // The rule of `protect_cell`: a spreadsheet must not take a name for a formula.
    const protect = (text) => (/^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text);
    const quote = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    const lines = this.rows.map((row) => {
      const cells = {
        file: protect(data.file),
        start: row.start.toFixed(3),
        end: row.end.toFixed(3),
        label: protect(row.label ?? ""),
        confidence: row.confidence?.toFixed(4) ?? "",
        status: row.status,
        level_db: row.heard.level_db.toFixed(1),
        start_time: clockAt(row.start),
        end_time: clockAt(row.end),
        reviewed: row.reviewed ? "yes" : "",
      };
      return data.columns.map((column) => quote(cells[column]));
    });
    // Without the byte order mark, Excel garbles accents.
    return `\ufeff${[data.columns, ...lines].map((cells) => cells.join(",")).join("\n")}\n`;
  }

  #marksBesides(start) {
    return this.#edits.marks.filter((mark) => mark.start !== start);
  }

  #change(newCuts, marks) {
    this.#earlier.push(this.#edits);
    marks.sort((a, b) => a.start - b.start);
    this.#store({ cuts: [...this.#edits.cuts, ...newCuts], marks });
  }

  #store(edits) {
    this.#edits = edits;
    this.#layOut();
    try {
      localStorage.setItem(STORAGE_KEY, JSON.stringify(edits));
    } catch {
      $("no-storage").hidden = false;
    }
  }

  #layOut() {
    const { cuts, marks } = this.#edits;
    const markAt = (seconds) => {
      const mark = spanAt(marks, seconds);
      return mark?.start <= seconds && seconds < mark.end ? mark : null;
    };
    const free = [...data.segments.map((segment) => segment.start), ...cuts].filter((t) => !markAt(t));
    const edges = new Set([...free, ...marks.flatMap((mark) => [mark.start, mark.end]), data.seconds]);
    const times = [...edges].sort((a, b) => a - b);
    this.rows = times.slice(1).map((end, at) => {
      const start = times[at];
      const [heard, mark] = [spanAt(data.segments, (start + end) / 2), markAt(start)];
      const { label } = mark ?? heard;
      const score = heard.label === null ? null : heard.scores[data.classes.indexOf(label)];
      const confidence = label === heard.label ? heard.confidence : (score ?? null);
      const status = !mark ? heard.status : label === null ? "silent" : "ok";
      return { start, end, label, confidence, status, heard, reviewed: Boolean(mark) };
    });
    // A score says little of a sound like none in training, so those come first, and silence last.
    const certainty = ({ heard }) => (heard.confidence ?? 2) - (heard.status === "unfamiliar");
    this.queue = [...this.rows].sort((a, b) => certainty(a) - certainty(b));
  }
}

const corrections = new Corrections();
