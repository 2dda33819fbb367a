/**
 * A role's limits, counted at the coordinator for the whole cluster. While there is none each node counts for itself,
 * so that reads go on.
 */
import type { Interrupt } from '../runtime/interrupt.ts';
import { RoleUsage, type Limits, type Usage } from '../runtime/role-limits.ts';
import { ENTER, LEAVE, WROTE } from './coordinator/calls.ts';
import type { Office } from './coordinator/client.ts';
import type { ClusterNode } from './node.ts';
import { Unavailable } from './retry.ts';

export class ClusterUsage implements Usage {
  private readonly alone = new RoleUsage();

  constructor(
    private readonly node: ClusterNode,
    private readonly role: number,
  ) {}

  enter(limits: Limits, interrupt: Interrupt): Promise<() => void> {
    const { client } = this.node.current;
    const ticket = this.node.services.newId();
    const shared = async (office: Office): Promise<() => void> => {
      const leave = (): void => client.tell(office, LEAVE, ticket);
      await client.askAt(office, ENTER, { role: this.role, limits, ticket }, interrupt).catch((error: unknown) => {
        leave();
        throw error;
      });
      return leave;
    };
    return this.either(shared, () => this.alone.enter(limits, interrupt));
  }

  async wrote(rows: number, limits: Limits, interrupt: Interrupt): Promise<void> {
    if (limits.rowsPerSecond === 0) return;
    await this.either(
      (office) => this.node.current.client.askAt(office, WROTE, { role: this.role, limits, rows }, interrupt),
      () => this.alone.wrote(rows, limits, interrupt),
    );
  }

  private async either<Result>(
    shared: (office: Office) => Promise<Result>,
    alone: () => Promise<Result>,
  ): Promise<Result> {
    try {
      return await shared(this.node.current.client.office());
    } catch (error) {
      if (error instanceof Unavailable) return alone();
      throw error;
    }
  }
}
