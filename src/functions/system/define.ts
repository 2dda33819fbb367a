import { isInOtherDatabase } from '../../catalog/names.ts';
import type { Value } from '../../types/value.ts';
import type { FunctionContext, SessionServices } from '../context.ts';
import { defineScalar, type Body, type ScalarFunction, type Signature } from '../definition.ts';

/** The flags of a function that changes something, and checks its own arguments for NULL. */
export const ON_SESSION = { volatility: 'volatile', strict: false, needsSession: true, effects: true } as const;

/** No object has it. */
const UNUSED_OID = 0xffffffff;

/** Makes the objects of other databases look as if they did not exist. */
function withinDatabase<Result>(body: Body<Result>, { args }: Signature, session: SessionServices): Body<Result> {
  const positions = args.flatMap((type, position) => (type === 'oid' || type === 'regclass' ? position : []));
  if (positions.length === 0) return body;
  let allowed: number | undefined;
  return (...values: number[]) => {
    for (const position of positions) {
      if (values[position] === allowed) continue;
      if (isInOtherDatabase(session.catalog, session.database, values[position])) values[position] = UNUSED_OID;
      else allowed = values[position];
    }
    return body(...(values as never[]));
  };
}

/** A function of the connection's state. Stable unless the signature says otherwise. */
export function defineSessionFunction(
  signature: Omit<Signature, 'effects'>,
  bind: (session: SessionServices, context: FunctionContext) => Body,
): ScalarFunction {
  return defineScalar({
    volatility: 'stable',
    needsSession: true,
    ...signature,
    bind: ({ context }) => withinDatabase(bind(context.session!, context), signature, context.session!),
  });
}

/** A volatile function that changes the state of the connection or the database, or that waits. It may be async. */
export function defineEffect(
  signature: Signature & Pick<ScalarFunction, 'inBulk'>,
  bind: (session: SessionServices, context: FunctionContext) => Body<Value | Promise<Value>>,
): ScalarFunction {
  const { inBulk } = signature;
  return defineScalar({
    ...signature,
    volatility: 'volatile',
    needsSession: true,
    effects: true,
    inBulk:
      inBulk &&
      ((session, count, ...values) =>
        withinDatabase((...args) => inBulk(session, count, ...args), signature, session)(...values)),
    bind: ({ context }) => withinDatabase(bind(context.session!, context), signature, context.session!),
  });
}
