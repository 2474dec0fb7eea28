// The names of a loop's files under ~/.evs, for code that must not load the loop itself.

export const JOURNAL_FILE = "tick.json";
export const PLACE_FILE = "place.json";
export const OUTPUT_LOG = "output.log";
