import { useVarve } from '../support/fixture.ts';
import { testPoints } from './points.ts';

const varve = useVarve();
testPoints(() => [varve.server]);
