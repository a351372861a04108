import { elapsed } from "../contract/policy-text";
import { capped } from "../objects/text";
import { wrapped } from "../report/layout";
import { statusLine, waitingText, type Progress } from "../report/status";
import { paint, tell } from "./terminal";

const BAR_WIDTH = 24;
const MAX_WAITING = 4;
const MAX_ROWS = 3;
const FRAME_MS = 100;
const LINE_MS = 500;

/** Shows a teardown's progress on standard error. */
export interface Display {
  update(progress: Progress): void;
  /** A line that stays. */
  say(text: string): void;
  close(): void;
}

export function openDisplay(): Display {
  return process.stderr.isTTY && process.env.TERM !== "dumb" ? liveDisplay() : lineDisplay();
}

/** For a pipe or a log: a line when something other than the time has changed, and at most two a second. */
function lineDisplay(): Display {
  let latest: Progress | undefined;
  let shown = "";
  const timer = setInterval(() => {
    if (!latest) return;
    const state = statusLine({ ...latest, seconds: 0 });
    if (state !== shown) tell(statusLine(latest));
    shown = state;
  }, LINE_MS);
  return { update: (progress) => (latest = progress), say: tell, close: () => clearInterval(timer) };
}

function liveDisplay(): Display {
  let latest: { progress: Progress; at: number } | undefined;
  let shown: string[] = [];
  const draw = (lines: string[]): void => {
    if (lines.join() === shown.join()) return;
    const erase = shown.length === 0 ? "" : `\r\x1b[${shown.length}A\x1b[J`;
    // With wrapping off, wide characters cannot add a row that the next erase would miss.
    process.stderr.write(`${erase}\x1b[?7l${lines.map((line) => `${line}\n`).join("")}\x1b[?7h`);
    shown = lines;
  };
  const timer = setInterval(() => {
    if (!latest) return;
    const seconds = latest.progress.seconds + (performance.now() - latest.at) / 1000;
    draw(frame({ ...latest.progress, seconds }, process.stderr.columns || 80));
  }, FRAME_MS);
  return {
    update: (progress) => (latest = { progress, at: performance.now() }),
    say(text) {
      draw([]);
      tell(text);
    },
    close() {
      clearInterval(timer);
      draw([]);
    },
  };
}

function frame({ gone, total, seconds, waiting }: Progress, columns: number): string[] {
  const filled = Math.floor(BAR_WIDTH * Math.min(1, gone / Math.max(1, total)));
  const bar = paint("green", "█".repeat(filled)) + "░".repeat(BAR_WIDTH - filled);
  const rows = capped(waiting.map(waitingText), MAX_WAITING).flatMap((text) => rowsOf(text, columns));
  return [
    `${bar} ${gone}/${total} gone, ${elapsed(Math.floor(seconds))}${rows.length > 0 ? ", waiting for:" : ""}`,
    ...rows,
  ];
}

/** The reason comes last and matters most, so a long line gets more rows before it is cut. */
function rowsOf(text: string, columns: number): string[] {
  const rows = wrapped(`  ${text}`, columns - 1);
  return rows.length > MAX_ROWS ? [...rows.slice(0, MAX_ROWS - 1), `${rows[MAX_ROWS - 1]}…`] : rows;
}
