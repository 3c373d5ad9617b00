// The picture: scenes as bands, the spectrogram, and confidence below it, at any zoom.

const BAND_HEIGHT = 28;
const CURVE_HEIGHT = 52;
const AXIS_HEIGHT = 22;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const NARROWEST_SECONDS = Math.min(data.seconds, Math.max(10, data.seconds / 200));
const DARK = "#14161c";

class Viewer {
  from = 0;
  span = data.seconds;
  position = 0; // of the sound
  cursor = 0; // where the user pointed
  dragged = null; // where a boundary is being dragged to
  selected = null;
  #waiting = false;

  show(from, span = this.span) {
    this.span = clamp(span, NARROWEST_SECONDS, data.seconds);
    this.from = clamp(from, 0, data.seconds - this.span);
    this.redraw();
  }

  zoom(factor, about = clamp(this.position, this.from, this.from + this.span)) {
    const span = clamp(this.span / factor, NARROWEST_SECONDS, data.seconds);
    this.show(about - ((about - this.from) * span) / this.span, span);
  }

  // Move and zoom only if the row is out of sight, or too thin to see.
  reveal({ start, end }) {
    const thin = (end - start) / this.span < 0.01;
    if (!thin && start >= this.from && start < this.from + this.span) return;
    const span = thin ? Math.max(12 * (end - start), NARROWEST_SECONDS) : this.span;
    this.show(start - Math.max(span - (end - start), 0) / 2, span);
  }

  redraw() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      this.#drawView(new Pen($("view"), this.from, this.span));
      this.#drawOverview(new Pen($("overview"), 0, data.seconds));
    });
  }

  #drawView(pen) {
    const until = this.from + this.span;
    const rows = corrections.rows.filter((row) => row.end > this.from && row.start < until);
    const floor = pen.height - AXIS_HEIGHT;
    const [top, bottom] = [BAND_HEIGHT + 3, floor - CURVE_HEIGHT - 6];
    this.#drawSpectrogram(pen, top, bottom - top);
    for (const row of rows) {
      pen.band(row, 0, BAND_HEIGHT);
      pen.caption(row, BAND_HEIGHT);
      if (pen.widthOf(row) > 12) pen.box("#ffffff55", pen.x(row.start) - 1, top, 1, bottom - top);
    }
    this.#drawConfidence(pen, rows, floor);
    this.#drawAxis(pen, floor);
    if (this.selected) pen.frame(this.selected.start, this.selected.end, floor, "--accent");
    pen.cursor(this.dragged ?? this.cursor, this.dragged === null ? top : 0, bottom);
    pen.box(DARK, pen.x(this.position) - 1.5, top, 3, floor - top);
    pen.box("#ffffff", pen.x(this.position) - 0.75, top, 1.5, floor - top);
  }

  #drawSpectrogram(pen, top, height) {
    const picture = $("picture");
    const perSecond = picture.naturalWidth / data.pictureSeconds;
    const part = [this.from * perSecond, 0, this.span * perSecond, picture.naturalHeight];
    pen.box(DARK, 0, top, pen.width, height);
    pen.context.imageSmoothingQuality = "high";
    pen.context.drawImage(picture, ...part, 0, top, pen.width, height);
    for (const [name, share] of data.frequencies) pen.badge(name, 4, top + (1 - share) * height);
  }

  #drawConfidence(pen, rows, floor) {
    const { context } = pen;
    const top = floor - CURVE_HEIGHT;
    const y = (confidence) => floor - confidence * (CURVE_HEIGHT - 2);
    const area = new Path2D();
    area.moveTo(pen.x(0), floor);
    area.lineTo(pen.x(0), y(data.confidence[0]));
    data.times.forEach((time, at) => area.lineTo(pen.x(time), y(data.confidence[at])));
    area.lineTo(pen.x(data.seconds), y(data.confidence.at(-1)));
    area.lineTo(pen.x(data.seconds), floor);
    pen.box("--sunken", 0, top, pen.width, CURVE_HEIGHT);
    context.save();
    context.clip(area);
    context.globalAlpha = 0.8;
    for (const row of rows) pen.band({ ...row, label: row.guess.label }, top, CURVE_HEIGHT);
    context.restore();
    pen.box("#8888884d", 0, y(0.5), pen.width, 1);
    pen.badge("confidence", 4, floor - 11);
  }

  #drawAxis(pen, floor) {
    const step = TICK_SECONDS.find((seconds) => (seconds / this.span) * pen.width > 84) ?? 86400;
    // With a clock, ticks fall on its round times.
    const clock = clockAt(this.from);
    const shift = clock ? Date.parse(`${clock.slice(0, 23)}Z`) / 1000 - this.from : 0;
    const first = Math.ceil((this.from + shift) / step) * step - shift;
    for (let time = first; pen.x(time) < pen.width - 46; time += step) {
      const text = clock ? clockAt(time).slice(11, step < 60 ? 19 : 16) : elapsed(time);
      pen.box("--muted", pen.x(time), floor, 1, 6);
      pen.text(text, "--muted", pen.x(time) + 3, floor + 13);
    }
  }

  #drawOverview(pen) {
    const [from, until] = [this.from, this.from + this.span];
    for (const row of corrections.rows) pen.band(row, 0, pen.height);
    pen.context.globalAlpha = 0.55;
    pen.box("--card", 0, 0, pen.x(from), pen.height);
    pen.box("--card", pen.x(until), 0, pen.width, pen.height);
    pen.context.globalAlpha = 1;
    if (this.span < data.seconds) pen.frame(from, until, pen.height, "--ink");
  }
}

// Draws in CSS pixels on a canvas that shows `span` seconds. A colour may be a CSS variable's name.
class Pen {
  constructor(canvas, from, span) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textBaseline = "middle";
    this.style = getComputedStyle(canvas);
    this.x = (seconds) => ((seconds - from) / span) * this.width;
  }

  colour(name) {
    return name.startsWith("--") ? this.style.getPropertyValue(name) : name;
  }

  widthOf({ start, end }) {
    return this.x(end) - this.x(start);
  }

  // The left and right of what can be seen of it.
  visible({ start, end }) {
    return [Math.max(this.x(start), 0), Math.min(this.x(end), this.width)];
  }

  box(colour, ...place) {
    this.context.fillStyle = this.colour(colour);
    this.context.fillRect(...place);
  }

  text(text, colour, x, y, font = "11px") {
    this.context.font = `${font} ${this.style.fontFamily}`;
    this.context.fillStyle = this.colour(colour);
    this.context.fillText(text, x, y);
  }

  badge(text, x, y) {
    this.context.font = `10px ${this.style.fontFamily}`;
    this.box("#14161ca6", x, y - 7, this.context.measureText(text).width + 8, 14);
    this.text(text, "#ffffff", x + 4, y + 0.5, "10px");
  }

  band(row, top, height) {
    const [left, right] = this.visible(row);
    const width = right - left - (right - left > 12 && row.end < data.seconds ? 1 : -0.5);
    this.box(row.label === null ? "--silent" : colourOf(row.label), left, top, width, height);
    if (row.status !== "unfamiliar" || !row.label) return;
    for (let x = left + 2; x < right - 2; x += 6) this.box("#ffffff80", x, top, 2, height);
  }

  caption(row, height) {
    const [left, right] = this.visible(row);
    const room = right - left - 12;
    if (room < 22) return;
    const doubt = row.status === "unfamiliar" && row.label ? "?" : "";
    const letters = [...`${row.reviewed ? "✓ " : ""}${nameOf(row)}${doubt}`];
    this.context.font = `600 12.5px ${this.style.fontFamily}`;
    let text = letters.join("");
    while (letters.length && this.context.measureText(text).width > room) {
      letters.pop();
      text = `${letters.join("")}…`;
    }
    this.text(text, DARK, left + 7, height / 2 + 1, "600 12.5px");
  }

  cursor(seconds, top, bottom) {
    const x = this.x(seconds);
    for (let y = top; y < bottom; y += 8) this.box("#ffffff", x - 0.75, y, 1.5, 4);
    this.context.fill(new Path2D(`M${x - 6} ${top}h12l-6 8z`));
  }

  frame(start, end, height, colour) {
    this.context.strokeStyle = this.colour(colour);
    this.context.lineWidth = 2;
    this.context.strokeRect(this.x(start) + 1, 1, Math.max(this.widthOf({ start, end }) - 2, 1), height - 2);
  }
}

const viewer = new Viewer();
