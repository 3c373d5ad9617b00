// The sound: playing, stopping at a stretch's end, and the volume.

const audio = $("audio");
const VOLUME_KEY = "soundscene-volume";
const HEARD_SECONDS = 0.4;

class Player {
  #stopAt = Infinity;

  // `moved` is told each new position.
  constructor(moved) {
    this.moved = moved;
    const follow = () => {
      if (audio.paused) return;
      const ended = audio.currentTime >= this.#stopAt;
      moved(ended ? this.#stopAt - 0.001 : audio.currentTime);
      if (ended) audio.pause();
    };
    // Frames give a smooth line, and the events go on in a tab that is out of sight.
    const animate = () => (follow(), audio.paused || requestAnimationFrame(animate));
    audio.addEventListener("timeupdate", follow);
    audio.addEventListener("play", animate);
    for (const event of ["play", "pause", "emptied"]) {
      audio.addEventListener(event, () => {
        $("play").classList.toggle("playing", !audio.paused);
        $("play").ariaLabel = audio.paused ? "Play" : "Pause";
      });
    }
    $("volume").addEventListener("input", () => {
      audio.volume = $("volume").value ** 2;
      try {
        localStorage.setItem(VOLUME_KEY, $("volume").value);
      } catch {}
    });
    try {
      $("volume").value = localStorage.getItem(VOLUME_KEY) ?? 1;
    } catch {}
    audio.volume = $("volume").value ** 2;
  }

  seek(seconds) {
    this.#stopAt = Infinity;
    audio.currentTime = seconds;
    this.moved(seconds);
  }

  play(from, until = Infinity) {
    this.seek(from);
    this.#stopAt = until;
    // Any other refusal is an interruption by the next click, or a fault that the page shows.
    audio.play().catch(({ name }) => name === "NotAllowedError" && say("Press Space, or the play button, to listen."));
  }

  stopAt(seconds) {
    this.#stopAt = seconds;
  }

  hasPlayed({ start, end }) {
    let seconds = 0;
    for (let at = 0; at < audio.played.length; at++) {
      seconds += Math.max(Math.min(audio.played.end(at), end) - Math.max(audio.played.start(at), start), 0);
    }
    return seconds >= Math.min(HEARD_SECONDS, (end - start) / 2);
  }
}
