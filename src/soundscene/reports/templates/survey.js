// The survey's data, and how its scenes and times are shown. Users' text is only ever a text node.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

const stretches = data.stretches.map(([number, scene, start, seconds, wall, laeq, reviewed, tags, gain]) => {
  const file = data.files[number];
  // The site's wall clock, read as UTC so that the browser's zone plays no part.
  const time = wall === null ? null : new Date(1000 * wall);
  const stretch = { file, site: file.site, scene, start, seconds, time, laeq, reviewed, tags, gain };
  (file.stretches ??= []).push(stretch);
  if (!time) return stretch;
  const weekend = Number(time.getUTCDay() % 6 === 0);
  return Object.assign(stretch, { day: Math.floor(wall / 86_400), hour: time.getUTCHours(), weekend });
});

const dayNumber = (iso) => Date.parse(iso) / 86_400_000;
const totalSeconds = (some) => some.reduce((sum, { seconds }) => sum + seconds, 0);
const counted = (count, thing, things = `${thing}s`) => `${count.toLocaleString("en")} ${count === 1 ? thing : things}`;
const two = (number) => String(number).padStart(2, "0");

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function link(className, text, url) {
  return Object.assign(element("a", className, text), { href: url });
}

function duration(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.round(seconds / 60)];
  if (whole < 60) return `${whole} s`;
  if (whole < 600) return `${Math.floor(whole / 60)} min ${two(whole % 60)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${two(minutes % 60)} min`;
}

function clockText(time) {
  const [weekday, day, month, year, clock] = time.toUTCString().split(/,? /);
  return `${weekday} ${Number(day)} ${month} ${year}, ${clock}`;
}

// A long list is shown a part at a time, so that thousands of rows cost nothing until asked for.
function showInParts(list, items, row, size) {
  const more = element("button", "more");
  let shown = 0;
  const extend = (count) => {
    const rows = items.slice(shown, shown + count).map(row);
    shown += rows.length;
    more.before(...rows);
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    more.hidden = shown === items.length;
    return rows;
  };
  more.addEventListener("click", () => extend(Math.max(shown, 100))[0].querySelector("a, button")?.focus());
  list.replaceChildren(more);
  return extend(size);
}
