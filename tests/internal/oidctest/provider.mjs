// An OpenID provider on loopback. Anyone signs in with any password, and a name that starts with "admin" has that role.
import { generateKeyPairSync } from 'node:crypto';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const [modules, settings] = process.argv.slice(-2);
const { clients, accessTokenSeconds } = JSON.parse(settings);
const { Provider } = await import(pathToFileURL(createRequire(`${modules}/`).resolve('oidc-provider')));

const server = createServer();
await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  clients,
  jwks: { keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })] },
  cookies: { keys: ['only-for-tests'] },
  pkce: { required: () => true },
  ttl: { AccessToken: accessTokenSeconds || 3600 },
  claims: { openid: ['sub'], email: ['email'], profile: ['roles'] },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.test`, roles: sub.startsWith('admin') ? ['dotcall:admin'] : [] }) }),
  features: {
    deviceFlow: { enabled: true },
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: 'dotcall:write', accessTokenFormat: 'jwt' }),
    },
  },
});
server.on('request', provider.callback());
console.log(`listening ${issuer}`);
process.stdin.on('end', () => process.exit()).resume();
