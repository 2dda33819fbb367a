// PostgreSQL itself passes the cases that Varve's row locks are held to.
import { afterAll, beforeAll } from 'vitest';
import { startPostgres } from '../support/postgres.ts';
import { rowLockCases } from '../txn/row-lock-cases.ts';

let server;
beforeAll(async () => void (server = await startPostgres()));
afterAll(() => server.stop());

rowLockCases(() => server.connect());
