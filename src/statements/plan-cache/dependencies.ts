import type { CatalogReads } from '../../catalog/reads.ts';
import type { NameScope } from '../name-scope.ts';

/**
 * What a bound statement or a plan was made from: the settings, the role, the search path, and each object that was
 * looked up. A name that was not found counts too, so a new table that hides another one is noticed.
 */
export class Dependencies {
  /** `scope` is the latest in which they are known to hold. */
  constructor(
    private scope: NameScope,
    private readonly reads: CatalogReads,
  ) {}

  holdIn(scope: NameScope): boolean {
    if (scope === this.scope) return true;
    const { catalog, values, role, searchPath } = this.scope;
    if (scope.values !== values || scope.role !== role || scope.searchPath.join() !== searchPath.join()) return false;
    if (scope.catalog !== catalog && !this.reads.holdIn(scope.catalog)) return false;
    this.scope = scope;
    return true;
  }
}

export interface Tracked<Result> {
  readonly result: Result;
  readonly dependencies: Dependencies;
}
