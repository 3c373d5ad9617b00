// The mouse and the finger on the picture: click to hear, drag to move it or a boundary.

const DRAG_PIXELS = 4;
const GRIP_PIXELS = { mouse: 6, touch: 14 };

const shareAcross = ({ offsetX, target }) => clamp(offsetX / target.clientWidth, 0, 1);
const timeAt = (event) => viewer.from + shareAcross(event) * viewer.span;
let press = null;

// The two rows whose boundary is under the pointer, in the band of scenes.
function grippedAt(event) {
  const { rows } = corrections;
  const reach = ((GRIP_PIXELS[event.pointerType] ?? GRIP_PIXELS.mouse) / event.target.clientWidth) * viewer.span;
  const at = rows.indexOf(spanAt(rows, timeAt(event) + reach));
  const isNear = at > 0 && event.offsetY <= BAND_HEIGHT && Math.abs(rows[at].start - timeAt(event)) <= reach;
  return isNear ? [rows[at - 1], rows[at]] : null;
}

$("view").addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  press = { x: event.clientX, from: viewer.from, dragged: false, pair: grippedAt(event) };
  event.target.setPointerCapture(event.pointerId);
});
$("view").addEventListener("pointermove", (event) => {
  const [moved, time] = [press ? event.clientX - press.x : 0, timeAt(event)];
  if (Math.abs(moved) > DRAG_PIXELS) press.dragged = true;
  if (press?.dragged && press.pair) {
    viewer.dragged = clamp(time, press.pair[0].start + SHORTEST_SECONDS + 0.05, press.pair[1].end - SHORTEST_SECONDS - 0.05);
    viewer.redraw();
  } else if (press?.dragged) {
    viewer.show(press.from - (moved / event.target.clientWidth) * viewer.span);
  }
  event.target.style.cursor = (press ? press.pair : grippedAt(event)) ? "col-resize" : "";
  const clock = clockAt(time).slice(0, 19).replace("T", " ");
  const facts = [elapsed(time), clock, nameOf(spanAt(corrections.rows, time))];
  $("pointed").textContent = facts.filter(Boolean).join(" · ");
});
$("view").addEventListener("pointerup", (event) => {
  const [pressed, to] = [press, viewer.dragged];
  if (pressed && !pressed.dragged) act(() => point(timeAt(event)));
  else if (pressed?.pair) act(() => moveBoundary(...pressed.pair, to));
});
$("view").addEventListener("lostpointercapture", () => {
  press = viewer.dragged = null;
  viewer.redraw();
});
$("view").addEventListener("pointerleave", () => $("pointed").replaceChildren());
$("view").addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey;
  if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
  event.preventDefault();
  if (zooms) viewer.zoom(2 ** (-clamp(event.deltaY, -50, 50) / 100), timeAt(event));
  else viewer.show(viewer.from + (event.deltaX / event.target.clientWidth) * viewer.span);
});
for (const name of ["pointerdown", "pointermove"]) {
  $("overview").addEventListener(name, (event) => {
    if (event.buttons) viewer.show(shareAcross(event) * data.seconds - viewer.span / 2);
  });
}
