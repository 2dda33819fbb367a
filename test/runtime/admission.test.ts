import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { AdmissionQueue, Ticket } from '../../src/runtime/admission.ts';
import { Interrupt } from '../../src/runtime/interrupt.ts';
import { MemoryBudget, MemoryContention } from '../../src/runtime/memory.ts';
import { SqlError } from '../../src/types/errors.ts';

function newQueue() {
  const queue = new AdmissionQueue(new MemoryBudget(100));
  const started = [];
  const ask = (name, bytes) => {
    const session = { isBlocked: false, interrupt: new Interrupt() };
    const ticket = new Ticket(queue, () => session.isBlocked);
    const admitted = ticket.acquire('plan', bytes, 0, session.interrupt).then(() => started.push(name));
    return Object.assign(session, { ticket, admitted });
  };
  return { ask, started: () => setImmediate().then(() => started.join('')) };
}

test('sessions start in order as memory frees, and one that is too large starts alone', async () => {
  const { ask, started } = newQueue();
  const [a, b, c] = [ask('a', 60), ask('b', 30), ask('c', 500), ask('d', 1)];
  expect(await started()).toBe('ab');
  a.ticket.release();
  expect(await started()).toBe('ab');
  b.ticket.release();
  expect(await started()).toBe('abc');
  c.ticket.release();
  expect(await started()).toBe('abcd');
});

test('a session that waits for a lock or a client is not waited for', async () => {
  const { ask, started } = newQueue();
  const [a, b] = [ask('a', 100), ask('b', 100)];
  a.isBlocked = true;
  await b.admitted;
  expect(await started()).toBe('ab');
});

test('a cancel takes a session out of the queue', async () => {
  const { ask, started } = newQueue();
  const [, b] = [ask('a', 60), ask('b', 60), ask('c', 10)];
  b.interrupt.raise(new SqlError('57014', 'cancelled'));
  await expect(b.admitted).rejects.toMatchObject({ code: '57014' });
  expect(await started()).toBe('ac');
});

test('a statement is told whether it could have fitted alone', () => {
  const server = new MemoryBudget(100);
  const [first, second] = [new MemoryBudget(100, server), new MemoryBudget(100, server).share()];
  first.reserve(60);
  expect(() => second.reserve(60)).toThrow(MemoryContention);
  expect(() => second.reserve(101)).toThrow(expect.not.objectContaining({ constructor: MemoryContention }));
});
