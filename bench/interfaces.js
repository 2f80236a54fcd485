// The four ways into a gateway, each as `call(operation, input)`.
import { addressOf, openSocket } from "../test/operate/clients.js";

/** The command for each operation that is measured. It makes two of them in one for a turn. */
const COMMANDS = {
  "workers.list": () => ["workers"],
  "workers.refresh": () => ["refresh"],
  "receipts.get": ({ id }) => ["receipt", id],
  "receipts.list": () => ["receipt"],
  "reports.inbox": () => ["inbox"],
  turn: ({ worker, text }) => ["send", worker, text, "--wait"],
};

function checked(reply) {
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

const withTurn = (call) => async (operation, input) =>
  operation === "turn"
    ? call("agent.wait", { runId: (await call("agent.send", input)).runId })
    : call(operation, input ?? {});

/** They last until the gateway stops. */
export async function interfacesOf(rig) {
  await rig.muster.gateway.status();
  const { url, token } = addressOf(rig);
  const socket = await openSocket(rig);
  const post = (operation, input) =>
    fetch(`${url}/v1/${operation.replace(".", "/")}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(input),
    });
  return {
    library: withTurn(async (operation, input) => {
      const [group, method] = operation.split(".");
      return checked(await rig.muster[group][method](input));
    }),
    HTTP: withTurn(async (operation, input) => checked(await (await post(operation, input)).json())),
    WebSocket: withTurn(async (operation, input) => checked(checked(await socket.call(operation, input)).result)),
    CLI: async (operation, input) => checked((await rig.cli([...COMMANDS[operation](input), "--json"])).json),
  };
}
