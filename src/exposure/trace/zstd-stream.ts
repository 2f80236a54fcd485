import { Decompress } from "fzstd";

/** Where a frame's header says how its window is given, and gives it (RFC 8878, 3.1.1.1). */
const FLAGS_AT = 4;
const WINDOW_AT = 5;
const HAS_NO_WINDOW = 0x20;
const FIRST_WINDOW_LOG = 19;

class Outgrown extends Error {}

/**
 * Decodes an unfinished zstd frame as it arrives. fzstd holds the whole window that the header names, 8 MB for Codex,
 * and shifts it after every block. No block can refer to more than has been decoded, so it is told of a smaller
 * window, and starts again with a larger one when that is full.
 */
export class ZstdStream {
  readonly #onData: (bytes: Buffer) => void;
  /** All input so far, for as long as decoding may have to start again. */
  #input: Uint8Array[] | undefined = [];
  #decoder: Decompress | undefined;
  #windowLog = FIRST_WINDOW_LOG;
  #delivered = 0;

  constructor(onData: (bytes: Buffer) => void) {
    this.#onData = onData;
  }

  push(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    this.#input?.push(bytes);
    for (;;) {
      try {
        return this.#decoder ? this.#decoder.push(bytes) : this.#start(Buffer.concat(this.#input ?? []));
      } catch (error) {
        if (!(error instanceof Outgrown)) throw error;
        this.#decoder = undefined;
        this.#windowLog += 2;
      }
    }
  }

  #start(frame: Buffer): void {
    if (frame.length <= WINDOW_AT) return;
    const smaller = (this.#windowLog - 10) << 3;
    const isNarrowed = !(frame.readUInt8(FLAGS_AT) & HAS_NO_WINDOW) && smaller < frame.readUInt8(WINDOW_AT);
    if (isNarrowed) frame[WINDOW_AT] = smaller;
    else this.#input = undefined;
    let decoded = 0;
    this.#decoder = new Decompress((block) => {
      decoded += block.length;
      if (decoded > this.#delivered) {
        this.#delivered = decoded;
        this.#onData(Buffer.from(block.buffer, block.byteOffset, block.length));
      }
      if (isNarrowed && decoded > 2 ** this.#windowLog) throw new Outgrown();
    });
    this.#decoder.push(frame);
  }
}
