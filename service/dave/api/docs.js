// As in the link that `dave serve` prints, the token may be in the fragment, which browsers send to no server.
const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? sessionStorage.token;
history.replaceState(null, "", location.pathname);
if (token) sessionStorage.token = token;
const page = SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  tryItOutEnabled: true,
  onComplete: () => token && page.preauthorizeApiKey("HTTPBearer", token),
});
