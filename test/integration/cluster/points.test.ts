import { afterAll, beforeAll } from 'vitest';
import { testPoints } from '../../http/points.ts';
import { startGateway } from '../../support/cluster.ts';

let gateway;
beforeAll(async () => void (gateway = await startGateway()));
afterAll(() => gateway?.stop());

testPoints(() => Object.values(gateway.cluster.nodes));
