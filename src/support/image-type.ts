const SIGNATURES: [string, RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** The formats that a model accepts. An image of another would fail every later request of its thread. */
export function imageTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 12);
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
}
