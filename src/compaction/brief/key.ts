/** How to read the excerpts. Its address is only an example. */
export const EXCERPTS_KEY =
  "Exact lines as last seen, with the agent's later edits applied. `@@#12:40` starts a run last touched at address #12, at line 40 of the file, and `@@` another.";
