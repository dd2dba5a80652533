// Opens a map's page in headless Chromium with every request refused, works it, and prints what it saw.
// With PHONE set, the screen is small and is touched.
// Arguments: a JSON list of steps, then the page's file; or `app` and the command that serves it as an MCP App.
const { readFileSync } = require("node:fs");
const { chromium } = require("playwright-core");
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const [steps, file, command, ...flags] = process.argv.slice(2);
const ANSWER = ".answer :is(h2, th, td)";

/** Plays the client's side with the official bridge, and gives the app's frame. */
async function openApp(page) {
  const { AppBridge } = await import(require.resolve("@modelcontextprotocol/ext-apps/app-bridge"));
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
  const client = new Client({ name: "test", version: "1" }, { capabilities: { extensions } });
  await client.connect(new StdioClientTransport({ command, args: flags, env: process.env }));
  const { _meta } = (await client.listTools()).tools.find((tool) => tool.name === "map");
  const html = (await client.readResource({ uri: _meta.ui.resourceUri })).contents[0].text;
  const result = await client.callTool({ name: "map", arguments: { action: "list" } });

  const send = (message) => page.evaluate((data) => frames[0].postMessage(data, "*"), message);
  const transport = { start: async () => {}, close: async () => {}, send };
  await page.exposeFunction("fromApp", (message) => transport.onmessage(message));
  const bridge = new AppBridge(client, { name: "test", version: "1" }, { serverResources: {} });
  bridge.oninitialized = () => bridge.sendToolResult(result);
  await bridge.connect(transport);
  await page.setContent(
    '<body style="margin: 0"><iframe sandbox="allow-scripts" width="1000" height="700" style="border: 0">',
  );
  await page.evaluate((srcdoc) => {
    addEventListener("message", ({ data }) => window.fromApp(data));
    document.querySelector("iframe").srcdoc = srcdoc;
  }, html);
  return page.frames()[1];
}

async function colorAt(page, { x, y }) {
  const shot = await page.screenshot({ clip: { x, y, width: 1, height: 1 } });
  return page.evaluate(async (bytes) => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
    const parts = [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    return `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}`;
  }, Array.from(shot));
}

async function take(page, frame, [action, first, second]) {
  const pixel = () => frame.evaluate((place) => shownMap.latLngToContainerPoint(place), [second, first]);
  const layer = frame.locator(".layer").nth(first);
  if (action === "color") return colorAt(page, await pixel());
  if (action === "switch") return layer.locator("[type=checkbox]").click();
  if (action === "opacity") return layer.locator("[type=range]").fill(second);
  if (action === "panel") return frame.locator("#panel").textContent();
  if (action === "count") return frame.locator(first).count();
  if (action === "texts") return frame.locator(first).allTextContents();
  if (action === "open") return frame.locator(first).click();
  if (action === "boxes") return Promise.all((await frame.locator(first).all()).map((one) => one.boundingBox()));
  if (action === "pixel") return pixel();
  if (action === "spoken") return frame.locator(first).ariaSnapshot();
  if (action === "key") return page.keyboard.press(first);
  if (action === "await") return frame.locator(first).first().waitFor();
  if (action === "rest") return frame.evaluate(() => new Promise((done) => setTimeout(done, 500)));
  if (action === "centre") {
    return frame.evaluate((place) => void shownMap.panTo(place, { animate: false }), [second, first]);
  }
  if (action === "shot") return void (await page.screenshot({ path: first }));
  if (action === "zoom") {
    return frame.evaluate(
      (place) => void shownMap.setView(place, shownMap.getZoom() + 4, { animate: false }),
      [second, first],
    );
  }
  await frame.evaluate(() => void shownMap.closePopup());
  const { x, y } = await pixel();
  await (process.env.PHONE ? page.touchscreen.tap(x, y) : page.mouse.click(x, y));
  await frame.locator(".answer").waitFor();
  return frame.locator(ANSWER).allTextContents();
}

async function main() {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND"];
  const browser = await chromium.launch({ executablePath: process.env.GEOWARRANT_CHROMIUM, args });
  const phone = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };
  const screen = process.env.PHONE ? phone : { viewport: { width: 1000, height: 700 } };
  const page = await browser.newPage({ ...screen, offline: true });
  const seen = { requests: [], errors: [], steps: [] };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  await page.route(/^https?:/, (route) => {
    const [url, copy] = [route.request().url(), process.env.CDN_COPY];
    seen.requests.push(url);
    const body = copy && readFileSync(`${copy}/dist/${url.split("/").pop()}`);
    const contentType = url.endsWith("css") ? "text/css" : "text/javascript";
    return body ? route.fulfill({ body, contentType, headers: { "Access-Control-Allow-Origin": "*" } }) : route.abort();
  });
  const frame = file === "app" ? await openApp(page) : await page.goto(`file://${file}`).then(() => page.mainFrame());
  await frame.locator("h1, #panel > .hazard").first().waitFor();
  for (const step of JSON.parse(steps)) seen.steps.push((await take(page, frame, step)) ?? null);
  await browser.close();
  process.stdout.write(JSON.stringify(seen), () => process.exit());
}

main();
