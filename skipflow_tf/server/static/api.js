// Calls to the server. The token lives only in this page's memory.

const MOST_TRIES = 30;
let token = "";

export function useToken(given) {
  token = given;
}

async function send(path, body) {
  const options = { headers: token ? { Authorization: `Bearer ${token}` } : {} };
  if (body) Object.assign(options, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
  for (let tries = 1; ; tries++) {
    const response = await fetch(path, options).catch(() => {
      throw new Error("The server does not answer. Check that it is still running.");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === MOST_TRIES) {
      const reply = await response.json().catch(() => ({}));
      throw Object.assign(new Error(reply.error ?? response.statusText), reply, { status: response.status });
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

export const call = async (path, body) => (await send(path, body)).json();

export async function download(path, body, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send(path, body)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
