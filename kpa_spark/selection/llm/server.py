"""Put the questions to an OpenAI-compatible server, and keep each reply for a resumed run."""

import json
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from kpa_spark.config import Settings
from kpa_spark.errors import ServerError, require_extra
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.redaction import redact
from kpa_spark.runs.store import Store
from kpa_spark.schema import WRITTEN, KeyPoint
from kpa_spark.selection.llm.questions import Proposal, Question, questions, warrant_question

log = logging.getLogger(__name__)

KEY_VARIABLE = "OPENAI_API_KEY"
_RETRIES, _CALLS_AT_ONCE, _MOST_TOKENS = 5, 4, 2000
_GO_ON = "then run the same command again. Finished stages and replies are kept."


class Reply(NamedTuple):
    text: str
    tokens_sent: int = 0
    tokens_received: int = 0
    # Why the server turned down this one question, as for its length or its content.
    refusal: str = ""


class Server:
    """The key stays in this object, on the driver. No executor and no file gets it."""

    def __init__(self, settings: Settings) -> None:
        require_extra("llm", "--llm-url")
        import openai

        self._settings, self._key = settings, os.environ.get(KEY_VARIABLE, "").strip()
        self._client = openai.OpenAI(
            base_url=settings.llm.llm_url,
            api_key=self._key or "none",
            timeout=settings.llm.llm_timeout,
            max_retries=_RETRIES,
        )

    def propose(
        self, points: Sequence[KeyPoint], store: Store
    ) -> tuple[dict[KeyPoint, Proposal], dict[str, int]]:
        """The proposals and the manifest's counts. `points` come group by group."""
        return self._proposals(questions_for(points, self._settings), store)

    def warrants(
        self, points: Sequence[KeyPoint], store: Store
    ) -> tuple[dict[KeyPoint, str], dict[str, int]]:
        """As `propose`, for a warrant of each key point."""
        asked = [warrant_question(own, _mask(self._settings)) for own in _groups(points)]
        proposals, counts = self._proposals(asked, store)
        return {point: said.warrant for point, said in proposals.items() if said.warrant}, counts

    def _proposals(
        self, asked: Sequence[Question], store: Store
    ) -> tuple[dict[KeyPoint, Proposal], dict[str, int]]:
        log.info(f"  ask {self._settings.llm.llm_model} {len(asked):,} questions")
        threads = ThreadPoolExecutor(_CALLS_AT_ONCE)
        try:
            replies = list(threads.map(partial(self._reply, store), asked))
        finally:
            threads.shutdown(cancel_futures=True)
        if replies and all(reply.refusal for reply in replies):
            raise self._error(f"refused every question: {replies[0].refusal}", "Check --llm-model")
        proposals = defaultdict[KeyPoint, Proposal](Proposal)
        counts = Counter(llm_calls=len(asked), llm_unusable_replies=0)
        for question, reply in zip(asked, replies, strict=True):
            answers = question.answers(reply.text)
            for point, answer in answers.items():
                proposals[point] = proposals[point]._replace(**{question.field: answer})
            counts.update(llm_tokens_sent=reply.tokens_sent, llm_unusable_replies=not answers)
            counts.update(llm_tokens_received=reply.tokens_received)
        if unusable := counts["llm_unusable_replies"]:
            why = next((f" One was refused: {r.refusal}" for r in replies if r.refusal), "")
            log.warning(
                f"{unusable:,} of the LLM's {len(asked):,} replies were unusable, so there the "
                f"built-in models' own proposals stand. A larger model may do better.{why}"
            )
        return dict(proposals), dict(counts)

    def _reply(self, store: Store, question: Question) -> Reply:
        import openai

        try:
            name = f"reply-{digest([question.points[0][:2], question.prompt])}"
            return Reply(*store.once(name, partial(self._ask, question.prompt)))
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            return Reply("", refusal=self._without_key(error))
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise self._error("did not accept the key", f"Set {KEY_VARIABLE}") from None
        except openai.APIError as error:
            fix = "Check that it runs, and --llm-url, --llm-model and --llm-timeout"
            raise self._error(f"does not answer: {self._without_key(error)}", fix) from None

    def _ask(self, prompt: str) -> Reply:
        response = self._client.chat.completions.with_raw_response.create(
            model=str(self._settings.llm.llm_model),
            messages=[{"role": "user", "content": prompt}],
            max_completion_tokens=_MOST_TOKENS,
        )
        try:
            body = json.loads(response.content)
            text, used = body["choices"][0]["message"]["content"], body.get("usage") or {}
            sent, got = (int(used.get(f"{kind}_tokens") or 0) for kind in ("prompt", "completion"))
            return Reply(self._hidden(text or ""), sent, got)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Reply("")

    def _error(self, fault: str, fix: str) -> ServerError:
        url = self._settings.llm.llm_url
        return ServerError(f"The LLM at {url} {fault.rstrip('.')}. {fix}, {_GO_ON}")

    def _without_key(self, error: Exception) -> str:
        return " ".join(self._hidden(str(error)).split())[:300]

    def _hidden(self, text: Any) -> str:
        """A server may echo the key. A short one is a placeholder, and may be part of a word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text.strip()


def questions_for(points: Sequence[KeyPoint], settings: Settings) -> list[Question]:
    """All that selection sends. `points` come group by group."""
    rewords = settings.selection.wording == WRITTEN
    return [each for own in _groups(points) for each in questions(own, rewords, _mask(settings))]


def _groups(points: Sequence[KeyPoint]) -> list[list[KeyPoint]]:
    return [list(own) for _, own in groupby(points, lambda point: point[:2])]


def _mask(settings: Settings) -> Callable[[str], str]:
    return redact if settings.output.redact else str
