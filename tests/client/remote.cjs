// The same job as remote.py, through the official TypeScript client.
const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");

const [mode, base, token] = process.argv.slice(2);
const fixture = (name) => readFileSync(`${__dirname}/../../fixtures/${name}`);
const turns = JSON.parse(fixture("conversation.json"));
const headers = { Authorization: `Bearer ${token}` };

async function main() {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${base}/mcp`), { requestInit: { headers } }));
  // It holds results to their schemas only once it has seen the list.
  await client.listTools();
  const call = (name, args) => client.callTool({ name, arguments: args });
  await fetch(`${base}/files/dem.tif`, { method: "PUT", headers, body: fixture("dem.tif") });
  const refusal = await call("raster_reproject", turns[1].arguments);
  const job = await call("raster_reproject", { ...turns[2].arguments, background: true });
  const report = await call("jobs", { action: "result", job_id: job.structuredContent.job_id, wait: 50 });
  const again = await call("raster_reproject", { ...turns[1].arguments, overwrite: true });
  const fetched = await fetch(again.structuredContent.output.uri, { headers });
  const seen = {
    revision: client.getNegotiatedProtocolVersion(),
    refusal: refusal._meta["geowarrant/error"].code,
    job: report.structuredContent.state,
    sha256: createHash("sha256")
      .update(await fetched.bytes())
      .digest("hex"),
  };
  await client.close();
  console.log(JSON.stringify(seen));
}

main();
