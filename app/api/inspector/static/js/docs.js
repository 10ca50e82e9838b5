// Starts Swagger UI at /docs.

const dark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", dark);

// Behind a proxy's path prefix, "Try it out" must call GAM and not the host's root.
const servers = [{ url: new URL(".", location).href.replace(/\/$/, "") }];
const spec = await (await fetch("openapi.json")).json();

SwaggerUIBundle({
  spec: { ...spec, servers },
  dom_id: "#docs",
  deepLinking: true,
  // Each route shows its own schemas, and a list of them all slows the start.
  defaultModelsExpandDepth: -1,
  // The default is a service on another host.
  validatorUrl: null,
});
