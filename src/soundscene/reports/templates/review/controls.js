// The status line, and the one way from keys and clicks to actions.

const keys = new Map();

function say(message, { fault = false } = {}) {
  $("done").textContent = message;
  $("done").classList.toggle("fault", fault);
}

// An action may wait for the disk. One that comes meanwhile would act on what is about to change.
let busy = false;

async function act(action) {
  if (busy) return;
  busy = document.body.ariaBusy = true;
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    say(error.message, { fault: true });
  } finally {
    busy = document.body.ariaBusy = false;
  }
}

// Something that was not done, and why.
class Refusal extends Error {}

// The second click of a double click would land on whatever came next.
function onClick(node, action, { repeats = false } = {}) {
  node.addEventListener("click", ({ detail }) => (detail < 2 || repeats) && act(action));
}

function button(id, action, names = [], options = {}) {
  onClick($(id), action, options);
  for (const name of names) key(name, () => $(id).disabled || $(id).closest("[hidden]") || action(), options);
}

const key = (name, action, { repeats = false } = {}) => keys.set(name, { action, repeats });

addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, shiftKey, altKey } = event;
  const plain = event.key?.toLowerCase() ?? "";
  const control = (ctrlKey || metaKey) && !altKey;
  const name = `${control ? "ctrl+" : ""}${shiftKey && (control || plain.length > 1) ? "shift+" : ""}${plain}`;
  const typing = target.matches("input:not([type=checkbox], [type=range], [type=file])");
  if (typing && name === "escape") {
    target.value = "";
    return target.blur();
  }
  const isOwn =
    (typing && name !== "ctrl+s") ||
    (target.matches("button, a, input, summary") && [" ", "enter"].includes(name)) ||
    (target.matches("[type=range]") && plain.startsWith("arrow"));
  // With Alt alone, the arrows are the browser's. Some keyboards need it to type brackets.
  if (isOwn || (altKey && plain.length > 1) || !keys.has(name)) return;
  event.preventDefault();
  // A held key must not answer for sound that nobody has heard.
  const { action, repeats } = keys.get(name);
  if (!event.repeat || repeats) act(action);
});

// What kept the focus after a click would take the next Enter, Space or arrow for itself.
addEventListener("click", ({ detail, target }) => detail && target.closest("button, [type=checkbox], [type=range]")?.blur());
