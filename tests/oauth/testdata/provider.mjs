// oidc-provider with its default rules, under /auth, beside an API that takes its tokens. It prints its origin.
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const path = createRequire(`${process.env.DOTCALL_TEST_NODE_MODULES}/`).resolve('oidc-provider');
const { default: Provider } = await import(pathToFileURL(path));
const server = createServer();
await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
const origin = `http://127.0.0.1:${server.address().port}`;

const client = { grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'] };
const provider = new Provider(`${origin}/auth`, {
  clients: [
    { ...client, client_id: 'cli', application_type: 'native', token_endpoint_auth_method: 'none', redirect_uris: ['http://localhost/oauth/done'] },
    { ...client, client_id: 'web', client_secret: 'sample-client-secret', redirect_uris: ['https://app.example/done'] },
  ],
  features: { deviceFlow: { enabled: true }, registration: { enabled: true }, resourceIndicators: { enabled: false } },
  ttl: { AccessToken: 3 },
  clockTolerance: 0,
});
let refreshes = 0;
provider.on('grant.success', (ctx) => { refreshes += ctx.oidc.params.grant_type === 'refresh_token'; });

const serveProvider = provider.callback();
server.on('request', async (req, res) => {
  const answer = (status, body) => res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (req.url.startsWith('/auth/')) {
    [req.originalUrl, req.url] = [req.url, req.url.slice('/auth'.length)];
    return serveProvider(req, res);
  }
  if (req.url === '/.well-known/oauth-protected-resource') {
    return answer(200, { resource: origin, authorization_servers: [provider.issuer], scopes_supported: ['openid'] });
  }
  const token = await provider.AccessToken.find(req.headers.authorization?.replace('Bearer ', ''));
  if (!token) return answer(req.url.startsWith('/.well-known') ? 404 : 401, {});
  if (req.url === '/revoke') await (await provider.Grant.find(token.grantId)).destroy();
  answer(200, { user: token.accountId, refreshed: refreshes > 0 });
});
console.log(origin);
