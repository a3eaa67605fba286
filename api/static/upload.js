// Sending a file that the visitor picks.

import { bytes } from "./format.js";
import { Refusal } from "./service.js";

/** `outcome` tells how `send` is getting on. */
export function offerUpload(input, outcome, send) {
  const say = (kind, textContent) => Object.assign(outcome, { className: `outcome ${kind}`, textContent });
  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    say("muted", `Reading ${file.name} (${bytes(file.size)})…`);
    try {
      await send(file);
      say("muted", "");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      say("wrong", `${file.name}: ${error.message}`);
    } finally {
      input.value = ""; // so that the mended file can be chosen again
    }
  };
}
