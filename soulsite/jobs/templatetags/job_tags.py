from django import template

from soulsite.jobs.control import can_retry, describe
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.models import Job

register = template.Library()
register.filter("can_retry", can_retry)


@register.filter
def job_title(job: Job) -> str:
    return kind_of(job).title


@register.filter
def whole_status(job: Job) -> str:
    return str(describe(job)["status"])


@register.filter
def job_status(job: Job) -> str:
    return whole_status(job).partition(". ")[0]
