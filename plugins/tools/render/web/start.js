// A file holds its data. As an MCP App, the page asks its client for the map that the call named.

/** @param {{ message?: string }} error */
function showFault(error) {
  const cause = "L" in window ? error.message : "Leaflet did not load; this page fetches it from the internet.";
  document.getElementById("panel")?.replaceChildren(element("p", "hazard", `The map cannot be shown. ${cause}`));
}

async function joinClient() {
  const waiting = new Map();
  let lastId = 0;
  /** @param {object} message */
  const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  /** @type {(method: string, params: object) => Promise<{ contents: { text: string }[] }>} */
  const ask = (method, params) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      send({ id: lastId, method, params });
    });
  /** @param {{ structuredContent?: { map: string }, content?: { text?: string }[] }} result */
  const show = async ({ structuredContent, content }) => {
    if (!structuredContent) throw new Error(content?.[0]?.text);
    const { contents } = await ask("resources/read", { uri: `map://${structuredContent.map}` });
    await showMap(JSON.parse(contents[0].text).packed);
  };
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (data.method === "ui/notifications/tool-result") show(data.params).catch(showFault);
    else if (data.method && data.id !== undefined) send({ id: data.id, result: {} });
    else if (data.error) waiting.get(data.id)?.reject(data.error);
    else waiting.get(data.id)?.resolve(data.result);
  });
  const appInfo = { name: "geowarrant map", version: "1" };
  await ask("ui/initialize", { protocolVersion: "2026-01-26", appInfo, appCapabilities: {} });
  send({ method: "ui/notifications/initialized", params: {} });
  send({ method: "ui/notifications/size-changed", params: { height: 560 } });
}

const ownData = document.getElementById("data")?.textContent;
(ownData ? showMap(ownData) : joinClient()).catch(showFault);
