/** The console's page, and what it calls. */
import { readFile } from 'node:fs/promises';
import type { Credentials } from '../../session/credentials.ts';
import { NO_CONTENT, type Route } from '../exchange.ts';
import { Runs, type RunParts } from './runs.ts';
import { Tokens } from './tokens.ts';

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/console/main.js', 'main.js', 'text/javascript'],
  ['/console/style.css', 'style.css', 'text/css'],
  ['/console/icon.svg', 'icon.svg', 'image/svg+xml'],
];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const PAGE_HEADERS = {
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'referrer-policy': 'same-origin',
};

/** `folder` holds the bundled page. */
export function consoleRoutes(folder: URL, credentials: Credentials, parts: RunParts): Route[] {
  const [tokens, runs] = [new Tokens(credentials), new Runs(parts)];
  const post = (name: string, handle: Route['handle']): Route => ({ method: 'POST', path: `/console/${name}`, handle });
  return [
    ...FILES.map(([path, name, type]): Route => {
      const headers = { ...PAGE_HEADERS, 'content-type': `${type}; charset=utf-8` };
      return {
        method: 'GET',
        path,
        handle: async () => ({ status: 200, headers, body: await readFile(new URL(name, folder)) }),
      };
    }),
    post('login', async (exchange) => ({ status: 200, body: await tokens.issue(exchange) })),
    post('logout', (exchange) => {
      tokens.revoke(exchange);
      return NO_CONTENT;
    }),
    post('run', async (exchange) => runs.start(exchange, await exchange.logIn(() => tokens.userOf(exchange)))),
    post('cancel', ({ query }) => {
      runs.cancel(query.get('run') ?? '');
      return NO_CONTENT;
    }),
  ];
}
