import type { Row } from "../history/context.ts";

const MOST_POINTS = 120;

/** The sizes of a session's requests, in bounded memory. Neighbours merge into their largest, so peaks survive. */
export class Growth {
  #peaks: Row[] = [];
  #requestsPerPoint = 1;
  requests = 0;

  /** Takes the requests that were made in one context. */
  add(context: readonly Row[]): void {
    let response: string | undefined;
    for (const row of context) {
      if (!row.inputTokens || row.response === response) continue;
      response = row.response;
      const index = Math.floor(this.requests++ / this.#requestsPerPoint);
      this.#peaks[index] = larger(row, this.#peaks[index]);
      if (this.requests < MOST_POINTS * this.#requestsPerPoint) continue;
      this.#peaks = this.#peaks.flatMap((peak, at, peaks) => (at % 2 ? [] : larger(peak, peaks[at + 1])));
      this.#requestsPerPoint *= 2;
    }
  }

  /** Each is the largest of an equal run of requests. */
  get peaks(): readonly Row[] {
    return this.#peaks;
  }
}

const larger = (row: Row, other: Row | undefined): Row =>
  other && (other.inputTokens ?? 0) > (row.inputTokens ?? 0) ? other : row;
