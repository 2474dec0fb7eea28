import type { Amount } from "../history/sizes.ts";
import type { Round } from "./cut.ts";

const messagesIn = (round: Round): number => round.rows.filter((row) => row.role !== "aside").length;

/** The bytes of tail that an amount leaves. What is taken, and what is kept by count, grows to whole rounds. */
export function tailLeftBy(amount: Amount, rounds: readonly Round[], bytesPerToken: number): number {
  const sizeOf = amount.unit === "tokens" ? (round: Round) => round.bytes / bytesPerToken : messagesIn;
  const total = rounds.reduce((sum, round) => sum + sizeOf(round), 0);
  const count = "percent" in amount.size ? Math.floor((total * amount.size.percent) / 100) : amount.size.count;
  let taken = 0;
  let left = 0;
  for (const round of rounds) {
    const stays = amount.unit === "keep-last" ? taken + sizeOf(round) > total - count : taken >= count;
    if (stays) left += round.bytes;
    taken += sizeOf(round);
  }
  return left;
}
