// Runs a command against a fresh server, chosen for it by the PG* variables: tsx with-varve.ts COMMAND [ARGS...]
// With TEST_CLUSTER=1 the server is a gateway of a three-node cluster.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startGateway } from './cluster.ts';
import { startVarve } from './varve.ts';

const [command, ...args] = process.argv.slice(2);
const server = await (process.env.TEST_CLUSTER ? startGateway() : startVarve());
try {
  const [code] = await once(spawn(command, args, { env: server.env, stdio: 'inherit' }), 'exit');
  process.exitCode = code ?? 1;
} finally {
  await server.stop();
}
