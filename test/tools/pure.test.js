import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plainCommands } from "../../src/codex/plain-commands.ts";
import { Config } from "../../src/protocol/config.ts";
import { withoutSecrets } from "../../src/toolkit/secrets.ts";
import { firstTimeOf, nextAfter, scheduleOf } from "../../src/tools/cron/schedule.ts";
import { splitText, utf8Bytes } from "../../src/tools/split-text.ts";
import { isListed, isPublicAddress } from "../../src/tools/web/guard.ts";

const seed = 5;

describe("addresses", () => {
  const local = `0.0.0.0 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1
    255.255.255.255 :: ::1 ::7f00:1 fe80::1 fc00::1 fec0::1 ff02::1 2002:7f00:1:: 64:ff9b::a00:1 64:ff9b:1::808:808`;
  test("only global unicast is public", () => {
    expect(local.split(/\s+/).filter(isPublicAddress)).toEqual([]);
    expect(["8.8.8.8", "172.32.0.1", "2606:4700::1111", "64:ff9b::808:808"].every(isPublicAddress)).toBe(true);
  });

  test("an IPv4 address inside an IPv6 one is judged as itself", () => {
    const isAlike = (ip) => isPublicAddress(`::ffff:${ip}`) === isPublicAddress(ip);
    fc.assert(fc.property(fc.ipV4(), isAlike), { seed, numRuns: 2000 });
  });

  test.each([
    ["http://wiki.corp:81/", "WIKI.corp", true],
    ["https://wiki.corp./", "wiki.corp:443", true],
    ["http://wiki.corp/", "wiki.corp:443", false],
    ["http://a.b.corp/", "*.corp", true],
    ["http://notcorp/", "*.corp", false],
    ["http://wiki.corp@other.test/", "wiki.corp", false],
    ["http://[0::1]:3000/", "[::1]", true],
    ["http://bücher.test/", "bücher.test", true],
  ])("%s is listed by %s: %s", (url, pattern, listed) => {
    expect(isListed(new URL(url), Config.parse({ web: { allowHosts: [pattern] } }).web.allowHosts)).toBe(listed);
  });
});

test("parts add up to the text, keep to the limit and split no character", () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(" ", "\n", "👩‍👩‍👧"), fc.string({ unit: "binary" })),
    size: "large",
  });
  const holds = (whole, limit, weigh) => {
    const parts = splitText(whole, limit, weigh);
    const sizeOf = weigh ?? ((part) => part.length);
    return parts.join("") === whole && parts.every((part) => part && part.isWellFormed() && sizeOf(part) <= limit);
  };
  fc.assert(fc.property(text, fc.integer({ min: 4, max: 60 }), fc.constantFrom(undefined, utf8Bytes), holds), { seed });
  expect(splitText("ab👩‍👩‍👧", 9)).toEqual(["ab", "👩‍👩‍👧"]);
});

test("a script that counts as plain gives the words that bash would", () => {
  const piece = fc.constantFrom(
    "a",
    "é",
    "-x",
    "=",
    " ",
    "\t",
    "'",
    '"',
    "'b c'",
    '"d;"',
    "\\",
    "$",
    "*",
    "~",
    '"\\""',
    '"\\$\\\\"',
    "#",
    "{",
    "!",
  );
  const scripts = fc
    .sample(fc.string({ unit: piece, maxLength: 6 }), { seed, numRuns: 3000 })
    .map((rest) => `show ${rest}`);
  const plain = scripts.filter(plainCommands);
  const input = `show() { printf '%s|' show "$@"; echo; }\n${plain.join("\n")}\n`;
  const expected = plain.map((script) => `${plainCommands(script)[0].join("|")}|\n`).join("");
  expect(plain.length).toBeGreaterThan(300);
  expect(execFileSync("bash", { input, encoding: "utf8" })).toBe(expected);
  expect(plainCommands("a 1 && b || c;d|e\nf ")).toEqual([["a", "1"], ["b"], ["c"], ["d"], ["e"], ["f"]]);
  for (const script of ["a > b", "a & b", "X=1 a", "(a)", "env a", "if a; then b; fi"])
    expect(plainCommands(script)).toBeUndefined();
});

describe("schedules", () => {
  const berlin = (cron) => ({ kind: "cron", cron, timezone: "Europe/Berlin" });

  test("a daily job fires once on the days when the clocks change", () => {
    const after = (time) => nextAfter(berlin("30 2 * * *"), Date.parse(time));
    expect(after("2030-03-30T12:00Z")).toMatch(/^2030-03-31T01/);
    expect(after(after("2030-10-26T12:00Z"))).toBe("2030-10-28T01:30:00.000Z");
  });

  test("the next time is always later, also in the hour that occurs twice", () => {
    const around = Date.parse("2030-10-27T01:00Z");
    const schedule = fc.constantFrom(
      ...["30 2 * * *", "*/15 * * * *", "0 2,3 * * *"].map(berlin),
      scheduleOf({ everySeconds: 7 }, 0),
    );
    const isLater = (each, offset) => Date.parse(nextAfter(each, around + offset * 1001)) > around + offset * 1001;
    fc.assert(fc.property(schedule, fc.integer({ min: -7200, max: 7200 }), isLater), { seed, numRuns: 300 });
  });

  test.each([
    [{}, "Say when"],
    [{ inSeconds: 1, cron: "* * * * *" }, "only one"],
    [{ cron: "61 * * * *" }, "not a cron expression"],
    [{ cron: "0 0 31 2 *" }, "never due"],
    [{ cron: "* * * * *", timezone: "Mars/Base" }, "not a time zone"],
    [{ at: "2030-02-30T09:00" }, "not a date"],
    [{ at: "tomorrow" }, "not a date"],
  ])("%j is refused", (fields, message) => {
    expect(() => firstTimeOf(scheduleOf(fields, Date.now()), Date.now())).toThrow(message);
  });
});

test("the config view hides the text of a table that it does not know", () => {
  const config = { later: { url: "a", list: ["b"], deep: { model: "c" }, port: 1 }, search: { service: "brave" } };
  expect(withoutSecrets(config)).toEqual({
    later: { url: "[hidden]", list: ["[hidden]"], deep: { model: "[hidden]" }, port: 1 },
    search: { service: "brave" },
  });
});
