import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { describe, expect, test } from "vitest";
import { needs } from "../support/programs.ts";
import { GATED, server, setUp, stepping } from "./shared-server.ts";

describe("a worker refuses", () => {
  test("a remote that it was not allowed, and status says so", async () => {
    const { newLoop, startWorker, eventually, remotes, homeOf } = setUp();
    const loop = await newLoop("team-b", stepping("true", 1));
    await loop.deploy();
    await startWorker("a", ["--allow", `${remotes}/team/*`, `${remotes}/team-b`]);
    await eventually(async () =>
      (await loop.loop("status")).stdout.includes("the worker has no --allow for this remote"),
    );
    expect(existsSync(join(homeOf("a"), ".evs/clones"))).toBe(false);
  });

  test("to start in a namespace that the server lacks", async () => {
    const { box, remotes } = setUp();
    const args = ["loop", "worker", "--temporal", server.address, "--namespace", "nope", "--allow", `${remotes}/*`];
    expect(await box.evs(args)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^evs: .*nope was not found.*\n$/),
    });
  });

  test("input that names no place, and a link out of the clone", async () => {
    const { box, newLoop, startWorker, eventually, queue, remotes } = setUp();
    const outside = await newLoop("outside", stepping("touch ran", 1));
    const loop = await newLoop("links", stepping("true", 1));
    symlinkSync(outside.cwd, join(loop.cwd, "out"));
    await loop.git("add", "out");
    await loop.git("commit", "--quiet", "-m", "Link");
    await loop.git("push", "--quiet");
    const worker = await startWorker("a");
    const sound = { remote: loop.remote, branch: "main", folder: ".", heartbeatMs: 30_000 };
    const inputs = [
      [null, "bad-input"],
      [{ ...sound, remote: `${remotes}/../users/outside` }, "bad-input"],
      [{ ...sound, branch: "--help" }, "bad-input"],
      [{ ...sound, folder: "../.." }, "bad-input"],
      [{ ...sound, folder: "out" }, "tick-failed"],
    ];
    for (const [index, [input, failure]] of inputs.entries()) {
      const id = ["--workflow-id", `${queue}-${index}`];
      await server.ask(
        "workflow",
        "start",
        ...id,
        "--type",
        "evsTick",
        "--task-queue",
        queue,
        "--input",
        JSON.stringify(input),
      );
      const { closeEvent } = await eventually(async () => {
        const described = await server.ask("workflow", "describe", ...id);
        return described.closeEvent && described;
      });
      expect(closeEvent.workflowExecutionFailedEventAttributes.failure.cause.message).toBe(failure);
    }
    expect(worker.output.stdout).toContain("is reached through a link");
    expect((await box.run("git", ["status", "--porcelain"], { cwd: outside.cwd })).stdout).toBe("");
  });
});

test("deploy and a worker reach a server that asks for a client certificate", async () => {
  const { box, newLoop, startWorker, pausedAs } = setUp();
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(box.root, name));
  const extensions = ["subjectAltName=DNS:temporal.test", "basicConstraints=CA:FALSE"].flatMap((one) => [
    "-addext",
    one,
  ]);
  await box.run(needs("openssl"), [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-nodes",
    "-subj",
    "/CN=test",
    ...extensions,
    "-out",
    cert,
    "-keyout",
    key,
  ]);
  const own = { cert: readFileSync(cert), key: readFileSync(key), ca: readFileSync(cert) };
  const front = createServer({ ...own, requestCert: true, ALPNProtocols: ["h2"] }, (socket) =>
    pipeline(socket, connect(Number(server.address.split(":")[1]), "127.0.0.1"), socket, () => undefined),
  );
  await once(front.listen(0, "127.0.0.1"), "listening");
  box.defer(() => void front.close());
  const flags = ["--temporal", `127.0.0.1:${front.address().port}`, "--tls-server-name", "temporal.test"];
  flags.push("--tls-ca-path", cert, "--tls-cert-path", cert, "--tls-key-path", key);
  const loop = await newLoop("tls", stepping(GATED, 1));
  const { id } = await loop.deploy(...flags);
  await startWorker("a", flags);
  await pausedAs(id, "tick-limit");
  expect(await loop.json("status")).toMatchObject({ tick: 1, deployment: { address: flags[1] } });
});

test("deploy refuses a state that workers would not get, and a remote with a login", async () => {
  const { box, newLoop } = setUp();
  const loop = await newLoop("refused", stepping("date > now", 5));
  const refusal = async (...flags) => {
    const { code, stderr } = await loop.loop("deploy", "--temporal", server.address, ...flags);
    expect(code).toBe(2);
    return stderr;
  };
  expect(await refusal("--every", "500ms")).toContain("whole seconds");
  box.write(join(loop.cwd, "state/GOAL.md"), "Another.\n");
  expect(await refusal()).toContain("state/GOAL.md is not committed");
  await loop.json("tick");
  expect(await refusal()).toContain("commits here that the remote's main lacks");
  await loop.git("remote", "set-url", "origin", "https://me:hunter2@127.0.0.1:1/a.git");
  expect(await refusal()).toMatch(/^evs: The remote's URL holds a login(?![\s\S]*hunter2)/);
  expect(await loop.json("tick")).toMatchObject({ tick: 2 });
});
