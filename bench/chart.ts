import type { Measurement } from "./bench";

const [WIDTH, LABELS, BARS, TOP, STEP] = [800, 310, 400, 52, 28];

/** One bar for each way of removing the standard workload, which come sorted by time. */
export function chart(removals: Measurement[]): string {
  const longest = removals.at(-1).seconds;
  const bars = removals.map(({ name, seconds, ours, waitsForChildren }, index) => {
    const y = TOP + index * STEP;
    const length = Math.max(2, Math.round((seconds / longest) * BARS));
    const weight = ours ? ' font-weight="bold"' : "";
    return [
      `<text x="${LABELS - 10}" y="${y + 14}" text-anchor="end"${weight}>${name}</text>`,
      `<rect x="${LABELS}" y="${y}" width="${length}" height="18" fill="${ours ? "#0b6bcb" : "#9aa4b0"}"/>`,
      `<text x="${LABELS + length + 8}" y="${y + 14}"${weight}>${seconds.toFixed(seconds < 10 ? 1 : 0)} s${waitsForChildren ? "" : " *"}</text>`,
    ].join("\n  ");
  });
  const height = TOP + removals.length * STEP + 36;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
  <title>Seconds to remove 1,000 objects</title>
  <rect width="100%" height="100%" fill="#fff"/>
  <text x="16" y="28" font-size="16" font-weight="bold">Seconds to remove 1,000 objects</text>
  ${bars.join("\n  ")}
  <text x="16" y="${height - 14}" fill="#59636e">* Does not wait for what the objects own.</text>
</svg>
`;
}
