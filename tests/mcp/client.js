// The official SDK's client, driven by lines of JSON: `[method, params]` in, a result out.
//
// Usage: client.js stdio PROGRAM ARG...  |  client.js http URL TOKEN

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [kind, target, ...rest] = process.argv.slice(2);
const requestInit = { headers: { authorization: `Bearer ${rest[0]}` } };
const transport =
  kind === "stdio"
    ? new StdioClientTransport({ command: target, args: rest })
    : new StreamableHTTPClientTransport(new URL(target), { requestInit });

const client = new Client({ name: "test", version: "1" });
let changes = 0;
client.setNotificationHandler(ToolListChangedNotificationSchema, () => void changes++);
await client.connect(transport);
// The SDK would pass over a line or an event that is no message.
client.onerror = (error) => {
  if (error.name === "AbortError" || /AbortError/.test(error.message)) return;
  console.error(error);
  process.exitCode = 1;
};

const methods = {
  instructions: () => client.getInstructions(),
  list: () => client.listTools(),
  calls: (calls) => Promise.all(calls.map((call) => client.callTool(call))),
  changes: () => changes,
};
for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  console.log(JSON.stringify(await methods[method](params)));
}
await client.close();
