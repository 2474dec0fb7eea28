// Loaded before evs's mod, so each `next` is evs's hook and Claude Code's own part.
const times = [];

async function timed(name, event, next) {
  const start = performance.now();
  const result = await next(event);
  times.push({ name, ms: performance.now() - start });
  return result;
}

export function register(on) {
  on("session.compact", async (_$, event, next) => timed("compact", event, next));
  on("turn.complete", async ($, event, next) => {
    await $.fs.write("times.json", JSON.stringify(times));
    return next(event);
  });
}
