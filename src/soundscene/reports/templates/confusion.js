// A cell of the confusion matrix leads to its clips. The address names it, so Back works.

function showCell() {
  const section = document.getElementById("clips");
  const selection = document.getElementById("selection");
  const id = location.hash.slice(1);
  const cell = id.startsWith("cell-") ? document.getElementById(id) : null;
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  for (const part of section.querySelectorAll("[data-cell]")) {
    part.classList.toggle("selected", part.dataset.cell === id);
  }
  section.classList.toggle("filtered", cell !== null);
  selection.textContent = cell?.querySelector("h3").textContent ?? "";
  if (!cell) return;
  // The mark stays, to find one's place in the matrix again.
  for (const link of document.querySelectorAll("#confusion a")) {
    link.ariaCurrent = link.hash === location.hash ? "true" : null;
  }
  selection.focus({ preventScroll: true });
  section.scrollIntoView();
}

addEventListener("hashchange", showCell);
// A second click on the same cell changes no address.
document.getElementById("confusion").addEventListener("click", (event) => {
  if (event.target.hash === location.hash) setTimeout(showCell);
});
showCell();
