// The scenes to choose from, the likeliest first, and the box for any other name.

const NUMBER_KEYS = 9;

class Choices {
  #labels = [];

  constructor(choose) {
    this.choose = choose;
    for (let at = 0; at < NUMBER_KEYS; at++) {
      key(`${at + 1}`, () => at < this.#labels.length && choose(this.#labels[at]));
    }
    key("l", () => $("new-label").focus());
    $("new").addEventListener("submit", (event) => {
      event.preventDefault();
      act(() => this.withTyped(choose));
    });
  }

  // `scored` are pairs of a label and its score, which may be null.
  show(scored, chosen = null) {
    this.#labels = scored.map(([label]) => label);
    const buttons = scored.map(([label, score], at) => {
      const choice = element("button", "", swatch(label), element("span", "name", label));
      if (score >= 0.05) choice.append(element("span", "muted", percent(score)));
      if (at < NUMBER_KEYS) choice.append(element("kbd", "", at + 1));
      choice.ariaPressed = label === chosen;
      onClick(choice, () => this.choose(label));
      return choice;
    });
    const focused = [...$("labels").children].indexOf(document.activeElement);
    $("labels").replaceChildren(...buttons);
    buttons[focused]?.focus();
    $("known").replaceChildren(...this.#labels.map((label) => new Option(label, label)));
  }

  // What is in the box, spelled like a scene that is known; null if nothing is.
  get typed() {
    const plain = (label) => label.normalize("NFKC").toLowerCase().replace(/[\s_]/g, "");
    const text = $("new-label").value.trim().replace(/\s+/g, " ");
    return this.#labels.find((label) => plain(label) === plain(text)) ?? (text || null);
  }

  // The name stays in the box if it is refused.
  async withTyped(use) {
    if (this.typed !== null) await use(this.typed);
    $("new-label").value = "";
    $("new-label").blur();
  }
}
