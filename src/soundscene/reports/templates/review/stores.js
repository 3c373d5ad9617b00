// Where edits are kept. A span is {start, end, label, reviewed}; one that is not reviewed only has
// boundaries that a person drew. Both stores give all the spans after each call.

const byStart = (spans) => [...spans].sort((a, b) => a.start - b.start);

function outside(spans, ranges) {
  for (const { start, end } of ranges) {
    spans = spans
      .flatMap((span) => [{ ...span, end: Math.min(span.end, start) }, { ...span, start: Math.max(span.start, end) }])
      .filter((span) => span.end - span.start > 0.01);
  }
  return spans;
}

// By the sound's digest, so that a page made again with a newer model finds them.
class BrowserStore {
  key = `soundscene:${data.digest}`;
  #spans = [];

  async load() {
    try {
      const { cuts = [], marks = [], drafts = [] } = JSON.parse(localStorage.getItem(this.key)) ?? {};
      const reviewed = marks.map((mark) => ({ ...mark, reviewed: true }));
      this.#spans = byStart([...reviewed, ...outside([...drafts, ...draftsOfCuts(cuts)], reviewed)]);
    } catch {
      $("no-storage").hidden = Boolean(data.api);
    }
    return this.#spans;
  }

  async write(ranges, spans) {
    this.#spans = byStart([...outside(await this.load(), ranges), ...spans]);
    const kept = (isMark) => this.#spans.filter((s) => Boolean(s.reviewed) === isMark).map(({ start, end, label }) => ({ start, end, label }));
    try {
      localStorage.setItem(this.key, JSON.stringify({ cuts: [], marks: kept(true), drafts: kept(false) }));
    } catch {
      $("no-storage").hidden = Boolean(data.api);
      this.load = async () => this.#spans;
    }
    return this.#spans;
  }
}

// Version 0.1.0 kept the times at which segments were split.
function draftsOfCuts(cuts) {
  return data.segments.flatMap(({ start, end, label }) => {
    const inner = [...new Set(cuts)].filter((cut) => start < cut && cut < end).sort((a, b) => a - b);
    return inner.length ? [start, ...inner].map((from, at) => ({ start: from, end: inner[at] ?? end, label })) : [];
  });
}

// Labels go to the project. Boundaries without one are no answer, and stay in the browser.
class ProjectStore {
  #drafts = Object.assign(new BrowserStore(), { key: `soundscene-drafts:${data.digest}` });

  async load() {
    return this.#joined(await call("marks", { digest: data.digest }), await this.#drafts.load());
  }

  // To undo a write, name its `revision` too: the project keeps more of an answer than its span.
  async write(ranges, spans, undoes) {
    const reply = await call("correct", { digest: data.digest, cleared: ranges, marks: spans.filter((s) => s.reviewed), undoes });
    this.revision = reply.revision;
    return this.#joined(reply, await this.#drafts.write(ranges, spans.filter((s) => !s.reviewed)));
  }

  #joined({ marks }, drafts) {
    return byStart([...marks.map((mark) => ({ ...mark, reviewed: true })), ...outside(drafts, marks)]);
  }
}
