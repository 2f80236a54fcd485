import { ZstdStream } from "./zstd-stream.ts";

const HEADER_BYTES = 10;

/**
 * Decodes one shard as it grows: a zstd stream, unfinished while the thread lives, of records that each are a
 * little-endian u16 id length, a u64 body length, the id and the body.
 */
export class ShardDecoder {
  readonly #stream = new ZstdStream((chunk) => this.#take(chunk));
  readonly #onRecord: (id: string, body: Buffer) => void;
  #chunks: Buffer[] = [];
  #buffered = 0;
  #needed = HEADER_BYTES;

  constructor(onRecord: (id: string, body: Buffer) => void) {
    this.#onRecord = onRecord;
  }

  push(bytes: Uint8Array): void {
    this.#stream.push(bytes);
  }

  #take(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return;
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (this.#needed = HEADER_BYTES; rest.length >= HEADER_BYTES;) {
      const bodyStart = HEADER_BYTES + rest.readUInt16LE(0);
      const end = bodyStart + Number(rest.readBigUInt64LE(2));
      if (rest.length < end) {
        this.#needed = end;
        break;
      }
      this.#onRecord(rest.toString("utf8", HEADER_BYTES, bodyStart), rest.subarray(bodyStart, end));
      rest = rest.subarray(end);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#buffered = rest.length;
  }
}
