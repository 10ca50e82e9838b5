// Starts Swagger UI at /docs.

const dark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", dark);

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  deepLinking: true,
  // Each route shows its own schemas, and a list of them all slows the start.
  defaultModelsExpandDepth: -1,
  // The default is a service on another host.
  validatorUrl: null,
});
