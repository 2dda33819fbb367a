import type { FunctionContext, SessionServices } from '../context.ts';
import { defineScalar, type Body, type ScalarFunction, type Signature } from '../definition.ts';

/** A function of the connection's state. Stable unless the signature says otherwise. */
export function defineSessionFunction(
  signature: Signature,
  bind: (session: SessionServices, context: FunctionContext) => Body,
): ScalarFunction {
  return defineScalar({
    volatility: 'stable',
    needsSession: true,
    ...signature,
    bind: ({ context }) => bind(context.session!, context),
  });
}
