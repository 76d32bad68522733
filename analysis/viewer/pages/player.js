// Plays any stretch of a scene, a piece at a time, so that its length does not matter.

import { request } from "./page.js";

const PIECE_SECONDS = 10;

class Player {
  context = null;
  current = null;
  slow = 1;

  // `values` name the scene. With `alone`, the stretch is brought to a level of its own.
  async play(values, start, end) {
    this.stop();
    this.context ??= new AudioContext();
    const { context, slow } = this;
    const own = (this.current = { start, end, slow, began: null, sources: new Set() });
    const step = values.alone ? 60 / slow : PIECE_SECONDS / slow;
    for (let from = start; from < end - 1e-6; from += step) {
      const stretch = { ...values, start: from, end: Math.min(end, from + step), slow };
      const wav = await (await request("audio", stretch)).arrayBuffer();
      const buffer = await context.decodeAudioData(wav);
      if (this.current !== own) return;
      own.began ??= context.currentTime + 0.03;
      const when = own.began + (from - start) * slow;
      const source = new AudioBufferSourceNode(context, { buffer });
      own.sources.add(source);
      source.onended = () => own.sources.delete(source);
      source.connect(context.destination);
      source.start(when);
      // The next piece is fetched once this one has begun.
      await new Promise((resolve) => setTimeout(resolve, 1000 * (when - context.currentTime)));
    }
  }

  stop() {
    this.current?.sources.forEach((source) => source.stop());
    this.current = null;
  }

  // The time in the scene that is heard now, or null if nothing plays.
  get position() {
    if (!this.current) return null;
    const { start, end, slow, began } = this.current;
    const time = start + (began === null ? 0 : Math.max(0, this.context.currentTime - began) / slow);
    return time < end ? time : null;
  }
}

export const player = new Player();
