from django import template

from soulsite.jobs.control import describe
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.models import Job

register = template.Library()


@register.filter
def job_title(job: Job) -> str:
    return kind_of(job).title


@register.filter
def job_status(job: Job) -> str:
    return str(describe(job)["status"]).partition(". ")[0]
