// What a person has decided, laid over the model's segments as spans of time. They still fit when
// a newer model draws other boundaries.

const SHORTEST_SECONDS = 1;
const range = ({ start, end }) => ({ start, end });
const spanOf = ({ start, end, label, reviewed }) => ({ start, end, label, reviewed });
const touching = (spans, ranges) => spans.filter((span) => ranges.some(({ start, end }) => span.start < end && start < span.end));

class Corrections {
  #spans = [];
  #earlier = [];

  constructor(store) {
    this.store = store;
    this.#layOut([]);
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  async load() {
    this.#layOut(await this.store.load());
  }

  mark(row, label) {
    return this.replace([row], [{ ...row, label, reviewed: true }]);
  }

  clear(row) {
    return this.replace([row], []);
  }

  split(row, at) {
    return this.replace([row], [{ ...row, end: at }, { ...row, start: at }]);
  }

  // With the label of `row`, unless only the other was reviewed.
  join(row, other) {
    const kept = other.reviewed && !row.reviewed ? other : row;
    const whole = { start: Math.min(row.start, other.start), end: Math.max(row.end, other.end) };
    return this.replace([row, other], [{ ...kept, ...whole }]);
  }

  moveBoundary(before, after, to) {
    return this.replace([before, after], [{ ...before, end: to }, { ...after, start: to }]);
  }

  // Every edit: whatever was said of the time of `rows` gives way to `spans`.
  async replace(rows, spans) {
    const ranges = rows.map(range);
    await this.#check(ranges, this.#spans, "Nothing was saved: look at it again first.");
    const before = touching(this.#spans, ranges);
    this.#layOut(await this.store.write(ranges, spans.map(spanOf)));
    this.#earlier.push({ ranges: [...ranges, ...before.map(range)], spans: before, after: this.#spans, revision: this.store.revision });
  }

  // Returns the time at which the edit was made.
  async undo() {
    const { ranges, spans, after, revision } = this.#earlier.at(-1);
    await this.#check(ranges, after, "Your edit of it can no longer be undone.");
    this.#layOut(await this.store.write(ranges, spans, revision));
    this.#earlier.pop();
    return ranges[0].start;
  }

  // An edit must not wipe what another tab, or a spreadsheet, has said since.
  async #check(ranges, expected, outcome) {
    const said = (spans) => JSON.stringify(touching(spans, ranges).filter((span) => span.reviewed).map(spanOf));
    const now = await this.store.load();
    if (said(now) === said(expected)) return;
    this.#earlier = this.#earlier.filter((edit) => !touching(edit.ranges, ranges).length);
    this.#layOut(now);
    this.onOutdated();
    throw new Refusal(`That stretch was changed elsewhere. ${outcome}`);
  }

  #layOut(spans) {
    this.#spans = spans;
    const drawn = [];
    for (const span of spans) {
      const start = Math.max(span.start, drawn.at(-1)?.end ?? 0);
      const end = span.end > data.seconds - 0.1 ? data.seconds : span.end;
      if (start < end) drawn.push({ ...span, start, end });
    }
    // A boundary of the model's that is close to a person's would leave a sliver.
    const isFree = (time) => {
      const near = spanAt(drawn, time + SHORTEST_SECONDS - 0.01);
      return !(near?.start - SHORTEST_SECONDS < time && time < near.end + SHORTEST_SECONDS);
    };
    const free = data.segments.map((segment) => segment.start).filter(isFree);
    const edges = [...new Set([0, ...free, ...drawn.flatMap((s) => [s.start, s.end]), data.seconds])].sort((a, b) => a - b);
    this.rows = edges.slice(1).map((end, at) => {
      const span = spanAt(drawn, edges[at]);
      return rowOf(edges[at], end, span?.start === edges[at] ? span : null);
    });
    // A score says little of a sound like none in training, so those come first, and silence last.
    const certainty = ({ guess }) => (guess.status === "silent" ? 2 : guess.confidence - (guess.status === "unfamiliar"));
    this.queue = [...this.rows].sort((a, b) => certainty(a) - certainty(b));
  }
}

// `guess` is the model's segment that the row is most of.
function rowOf(start, end, span) {
  const [first, last] = [start, end - 0.001].map((time) => spanAt(data.segments, time).number);
  const shared = (segment) => Math.min(segment.end, end) - Math.max(segment.start, start);
  const overlapping = data.segments.slice(first, last + 1).sort((a, b) => shared(b) - shared(a));
  const guess = (!span?.reviewed && overlapping.find((segment) => segment.label === span?.label)) || overlapping[0];
  const { label, reviewed } = span?.reviewed ? span : span ? { label: guess.label, reviewed: guess.reviewed && first === last } : guess;
  const score = guess.label === null ? null : guess.scores[data.classes.indexOf(label)];
  const confidence = label === guess.label ? guess.confidence : (score ?? null);
  const status = !reviewed ? guess.status : label === null ? "silent" : "ok";
  const isWhole = start === guess.start && end === guess.end;
  const [level_db, laeq_db] = ["level_db", "laeq_db"].map((name) => (isWhole ? guess[name] : meanLevel(data.levels[name], start, end)));
  return { start, end, label, confidence, status, level_db, laeq_db, guess, reviewed, edited: Boolean(span) };
}

function meanLevel({ step, values }, start, end) {
  const own = values.slice(Math.round(start / step), Math.round(end / step));
  return own.length ? 10 * Math.log10(own.reduce((sum, level) => sum + 10 ** (level / 10), 0) / own.length) : null;
}

// ISO 8601 in the recording's zone, not the browser's. Empty where the start is unknown.
function clockAt(seconds) {
  const { clock, start } = spanAt(data.segments, seconds);
  if (!clock) return "";
  const wall = Date.parse(`${clock.slice(0, 23)}Z`) + Math.round(1000 * (seconds - start));
  return new Date(wall).toISOString().slice(0, 23) + clock.slice(23);
}

data.segments.forEach((segment, number) => (segment.number = number));
const corrections = new Corrections(data.api ? new ProjectStore() : new BrowserStore());
