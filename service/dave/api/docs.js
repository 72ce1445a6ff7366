// The token is in the fragment, which browsers send to no server, or is the one that the dashboard signed in with.
const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.token ?? localStorage["dave.token"];
history.replaceState(null, "", location.pathname);
if (token) sessionStorage.token = token;
const page = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  tryItOutEnabled: true,
  onComplete: () => token && page.preauthorizeApiKey("HTTPBearer", token),
});
