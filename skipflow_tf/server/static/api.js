// Calls to the server. The token lives only in this page's memory.

import { ask, field } from "./dialogs.js";
import { make } from "./dom.js";

const MOST_TRIES = 30;
let token = "";
let signingIn = null; // Shared by the calls that were refused together.

// A refusal is thrown with the fields of its reply, such as the `field` that it asks for.
async function send(path, body, given = token) {
  const options = { headers: given ? { Authorization: `Bearer ${given}` } : {} };
  if (body) Object.assign(options, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
  for (let tries = 1;; tries++) {
    const response = await fetch(path, options).catch(() => {
      throw new Error("The server does not answer. Check that it is still running, and try again.");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === MOST_TRIES) {
      const reply = await response.json().catch(() => ({}));
      throw Object.assign(new Error(reply.error ?? response.statusText), reply, { status: response.status });
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

function signIn() {
  const input = make("input", { type: "password", autocomplete: "off", pattern: "[!-~]+", required: true });
  async function check() {
    await send("scorer", null, input.value).catch((error) => {
      throw error.status === 401 ? new Error("That is not the token.") : error;
    });
    token = input.value;
  }
  return ask("This server needs its token", field("Ask the person who runs it.", input), { Continue: check });
}

// A server may be restarted with a new token at any time.
async function signedIn(path, body) {
  try {
    return await send(path, body);
  } catch (error) {
    if (error.status !== 401) throw error;
    await (signingIn ??= signIn().finally(() => (signingIn = null))).catch(() => {
      throw new Error("This server needs its token.");
    });
    return send(path, body);
  }
}

export const call = async (path, body) => (await signedIn(path, body)).json();

export const fileFrom = async (path, body) => (await signedIn(path, body)).blob();

export function download(file, name) {
  const link = make("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
