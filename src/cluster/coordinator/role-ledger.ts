/** What each role is doing on all nodes together. */
import { RoleUsage, type Limits } from '../../runtime/role-limits.ts';
import type { Request } from '../net/rpc.ts';

export class RoleLedger {
  private readonly usage = new Map<number, RoleUsage>();
  /** What ends each running statement, by its ticket. */
  private readonly running = new Map<string, () => void>();

  usageOf(role: number): RoleUsage {
    if (!this.usage.has(role)) this.usage.set(role, new RoleUsage());
    return this.usage.get(role)!;
  }

  async enter(role: number, limits: Limits, ticket: string, { interrupt, onHangUp }: Request): Promise<void> {
    const entered = this.usageOf(role).enter(limits, interrupt);
    const leave = (): void => {
      this.running.delete(ticket);
      onHangUp.delete(leave);
      entered.then((done) => done()).catch(() => {});
    };
    this.running.set(ticket, leave);
    onHangUp.add(leave);
    await entered;
  }

  leave(ticket: string): void {
    this.running.get(ticket)?.();
  }
}
