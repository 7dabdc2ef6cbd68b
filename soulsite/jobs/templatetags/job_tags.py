from django import template

from soulsite.jobs.kinds import kind_of
from soulsite.jobs.models import Job

register = template.Library()


@register.filter
def job_title(job: Job) -> str:
    return kind_of(job).title
