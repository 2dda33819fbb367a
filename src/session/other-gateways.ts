/** The connections of a cluster's other gateways. One that does not answer soon is left out. */
import type { Cluster } from '../cluster/cluster.ts';
import { defineCall } from '../cluster/net/rpc.ts';
import type { Backend } from '../statements/context.ts';
import { slotOf } from './pids.ts';
import type { Session } from './session.ts';

type Described = Omit<Backend, 'cancel' | 'terminate'>;

const BACKENDS = defineCall<undefined, Described[]>('backends');
const SIGNAL = defineCall<{ readonly pid: number; readonly action: 'cancel' | 'terminate' }>('signal');
const CANCEL_REQUEST = defineCall<{ readonly pid: number; readonly secret: number }>('cancel-request');

function describe(backend: Backend): Described {
  const { pid, database, role, applicationName, client, state, query, copy, lockStates } = backend;
  const { backendStart, transactionStart, queryStart, stateChange } = backend;
  const times = { backendStart, transactionStart, queryStart, stateChange };
  return { pid, database, role, applicationName, client, state, query, copy, lockStates, ...times };
}

export class OtherGateways {
  constructor(
    local: ReadonlyMap<number, Session>,
    private readonly cluster: Cluster,
  ) {
    const { rpc } = cluster;
    rpc.serve(BACKENDS, () => Array.from(local.values(), describe));
    rpc.serve(SIGNAL, ({ pid, action }) => local.get(pid)?.[action]());
    rpc.serve(CANCEL_REQUEST, ({ pid, secret }) => local.get(pid)?.cancelIfSecret(secret));
  }

  async backends(): Promise<Backend[]> {
    const answers = await this.cluster.askOtherGateways(BACKENDS, undefined);
    return answers.flat().map((described) => {
      const signal = (action: 'cancel' | 'terminate') => () =>
        this.cluster.tellSlot(slotOf(described.pid), SIGNAL, { pid: described.pid, action });
      return { ...described, cancel: signal('cancel'), terminate: signal('terminate') };
    });
  }

  /** A load balancer may bring a client's cancel request to any gateway. */
  forwardCancel(pid: number, secret: number): void {
    this.cluster.tellSlot(slotOf(pid), CANCEL_REQUEST, { pid, secret });
  }
}
