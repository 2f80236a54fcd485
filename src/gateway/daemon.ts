// The background gateway. It tells the command that started it how the start went.
import { failureOf, type Failure } from "../protocol/errors.ts";
import { serveUntilStopped } from "./foreground.ts";
import { startGateway } from "./start.ts";

function tell(message: { error?: Failure }): Promise<unknown> {
  return new Promise((done) => process.send?.(message, done));
}

startGateway()
  .then(async (gateway) => {
    await tell({});
    await serveUntilStopped(gateway);
  })
  .catch(async (error: unknown) => {
    await tell({ error: failureOf(error) });
    process.exit(2);
  });
