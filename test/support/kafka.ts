// librdkafka's mock broker, run by kcat. It makes topics of four partitions on demand, and keeps 5 MB of each partition.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { waitForLine } from './endpoint.ts';

export async function startKafka() {
  const flags = ['-P', '-b', '127.0.0.1:1', '-t', 'keepalive', '-X', 'test.mock.num.brokers=1'];
  const child = spawn('kcat', flags, { stdio: ['pipe', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const [, port] = await waitForLine(child, child.stderr, /replaced with 127\.0\.0\.1:(\d+)\s/);
  return {
    port: Number(port),
    url: `kafka://127.0.0.1:${port}`,
    /** Each message is one line, as a string, a Buffer, or an object to send as JSON. */
    async produce(topic, messages, flags = []) {
      const producer = spawn('kcat', ['-P', '-b', `127.0.0.1:${port}`, '-t', topic, ...flags], {
        stdio: ['pipe', 'ignore', 'inherit'],
      });
      const lines = messages.map((message) =>
        Buffer.from(typeof message === 'string' || Buffer.isBuffer(message) ? message : JSON.stringify(message)),
      );
      producer.stdin.end(Buffer.concat(lines.flatMap((line) => [line, Buffer.from('\n')])));
      const [code] = await once(producer, 'exit');
      if (code !== 0) throw new Error(`kcat exited with ${code}`);
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
