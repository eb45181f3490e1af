// Talks to the coordinator.

/** A page that was opened as http://user:password@host/ may not fetch relative addresses. */
export const address = (path) => new URL(path, location.origin + location.pathname);

export const cameraPath = (name, part) => `api/${part}?${new URLSearchParams({ camera: name })}`;

/** Resolves to a successful response, or throws the server's own words. */
export async function ask(path, method = "GET", body = undefined) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address(path), options).catch(() => {
    throw new Error("The coordinator cannot be reached.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The coordinator answered ${response.status}.`);
}
